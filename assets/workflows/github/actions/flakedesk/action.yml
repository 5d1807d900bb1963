name: Set up flakedesk
description: Puts flakedesk on the PATH, and restores the newest history if there is one.

inputs:
  git:
    description: The address of flakedesk's Git repository
    required: true
  rev:
    description: The commit to build
    required: true

runs:
  using: composite
  steps:
    - id: program
      uses: actions/cache/restore@v4
      with:
        path: ~/.flakedesk-program
        key: flakedesk-program-${{ runner.os }}-${{ runner.arch }}-${{ inputs.rev }}
    - if: steps.program.outputs.cache-hit != 'true'
      shell: bash
      env:
        FLAKEDESK_GIT: ${{ inputs.git }}
        FLAKEDESK_REV: ${{ inputs.rev }}
      run: |
        rustup toolchain install stable --profile minimal --no-self-update
        cargo +stable install --locked --root ~/.flakedesk-program \
          --git "${FLAKEDESK_GIT:?set this repository variable}" \
          --rev "${FLAKEDESK_REV:?set this repository variable}"
    # Saved at once, so that a job whose tests fail does not build it again.
    - if: steps.program.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ~/.flakedesk-program
        key: ${{ steps.program.outputs.cache-primary-key }}
    - shell: pwsh
      run: Join-Path $HOME .flakedesk-program bin >> $env:GITHUB_PATH
    - uses: actions/cache/restore@v4
      with:
        path: .flakedesk
        key: flakedesk-history-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: flakedesk-history-
        enableCrossOsArchive: true
