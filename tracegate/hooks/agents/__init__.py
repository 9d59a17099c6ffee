"""The adapters. A new agent is one file here, and one name below."""

from tracegate.hooks.agents import claude, codex, gemini
from tracegate.hooks.events import Agent

ADAPTERS: dict[str, Agent] = {module.AGENT.name: module.AGENT for module in (claude, codex, gemini)}
