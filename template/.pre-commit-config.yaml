# Turn on with `uvx pre-commit install`. The tools are the project's own, so they match CI's.
repos:
  - repo: local
    hooks:
      - id: conflicts
        name: no conflict markers
        language: pygrep
        entry: "^(<{7}|>{7}) "
      - id: ruff
        name: ruff
        language: system
        entry: uv run ruff check --fix
        types: [python]
      - id: ruff-format
        name: ruff format
        language: system
        entry: uv run ruff format
        types: [python]
      - id: mypy
        name: mypy
        language: system
        entry: uv run mypy
        files: ^(src|tests/harness)/
        pass_filenames: false
