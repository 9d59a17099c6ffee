- id: tracegate
  name: tracegate
  description: Judge the whole change from the base to the work tree.
  language: python
  # pre-commit activates the gate's environment, which lacks the project's packages. This leaves it again.
  entry: sh -c 'gate=$VIRTUAL_ENV/bin/tracegate; PATH=${PATH#*:}; unset VIRTUAL_ENV; exec "$gate" check "$@"' tracegate
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"
