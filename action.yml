name: tracegate
description: Measure the Python that a change touched, and answer PASS, FAIL or UNDETERMINED.
branding:
  icon: shield
  color: gray-dark

inputs:
  base:
    description: What the change is measured against. By default, the event's base.
  python:
    description: The interpreter that runs the tests. By default .venv, venv, $VIRTUAL_ENV or python.
  working-directory:
    description: The project's folder.
    default: .
  shard:
    description: I/N, to measure one part of the change. The job with `merge` gives the verdict.
  merge:
    description: Set it to true to join the shards' reports, and judge them.
    default: "false"
  artifact:
    description: The name under which the reports are kept. Each project in a workflow needs its own.
    default: tracegate
  gate-python:
    description: The interpreter that runs the gate itself. By default, the first python3 that is 3.11 or later.

outputs:
  verdict:
    description: PASS, FAIL or UNDETERMINED. Empty for a shard, or if nothing was judged.
    value: ${{ steps.judge.outputs.verdict }}
  decision:
    description: allow, retry, stop, defer or escalate.
    value: ${{ steps.judge.outputs.decision }}
  reports:
    description: The folder with report.json, report.html, report.md, report.sarif and junit.xml.
    value: ${{ steps.install.outputs.home }}/reports

runs:
  using: composite
  steps:
    # From the action's own files, so the commit after `uses:` pins the gate.
    - name: Install the gate outside the checkout
      id: install
      shell: bash
      env:
        GATE_PYTHON: ${{ inputs.gate-python }}
      run: |
        home=$(mktemp -d "$RUNNER_TEMP/tracegate.XXXXXX")
        python=${GATE_PYTHON:-python3}
        if [ -z "$GATE_PYTHON" ] && ! python3 -I -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
          python=/usr/bin/python3
        fi
        # Without -I, a venv.py in the change would run in the module's place.
        "$python" -I -m venv "$home/gate"
        "$home/gate/bin/pip" install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "home=$home" >> "$GITHUB_OUTPUT"

    - name: Collect the shards
      if: inputs.merge == 'true'
      uses: actions/download-artifact@v8
      with:
        pattern: ${{ inputs.artifact }}-shard-*
        path: ${{ steps.install.outputs.home }}/shards
        merge-multiple: true

    - name: Judge the change
      id: judge
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GATE_HOME: ${{ steps.install.outputs.home }}
        GATE_BASE: ${{ inputs.base }}
        GATE_TEST_PYTHON: ${{ inputs.python }}
        GATE_SHARD: ${{ inputs.shard }}
        GATE_MERGE: ${{ inputs.merge }}
      run: |
        bin=$GATE_HOME/gate/bin reports=$GATE_HOME/reports status=0
        call=(check ${GATE_TEST_PYTHON:+"--python=$GATE_TEST_PYTHON"})
        if [ "$GATE_MERGE" = true ]; then
          call=(merge "$GATE_HOME"/shards/*.json)
        fi
        call+=(${GATE_BASE:+"--base=$GATE_BASE"})

        if [ -n "$GATE_SHARD" ]; then
          # A shard never exits 0. It has done its job if it leaves a report.
          part=shard-${GATE_SHARD%/*}
          "$bin/tracegate" "${call[@]}" --shard "$GATE_SHARD" --output "json:$reports/$part.json" > /dev/null ||
            test -s "$reports/$part.json"
          echo "suffix=-$part" >> "$GITHUB_OUTPUT"
          exit
        fi

        "$bin/tracegate" "${call[@]}" --format github \
          --output "json:$reports/report.json" --output "html:$reports/report.html" \
          --output "markdown:$reports/report.md" --output "sarif:$reports/report.sarif" \
          --output "junit:$reports/junit.xml" || status=$?
        if [ -s "$reports/report.json" ]; then
          "$bin/python" -I -c 'import json, sys
        print("verdict={verdict}\ndecision={decision}".format_map(json.load(sys.stdin)))
        ' < "$reports/report.json" >> "$GITHUB_OUTPUT"
        fi
        exit "$status"

    - name: Keep the reports for reviewers
      if: always() && steps.install.outcome == 'success'
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}${{ steps.judge.outputs.suffix }}
        path: ${{ steps.install.outputs.home }}/reports
        if-no-files-found: ignore
        overwrite: true
