_min_copier_version: "9.19.1"
_subdirectory: template
_envops:
  undefined: jinja2.StrictUndefined
  trim_blocks: true
  lstrip_blocks: true

# An update renders the earlier template with this list too, so it may use no answer and no macro.
_exclude:
  # What the user owns is left out of an update, which would otherwise change, restore or delete it.
  - |
    {% if _copier_operation == 'update' %}
    /README.md
    /.devcontainer/**
    /src/*/**
    /tests/**
    /data/**
    /resources/**
    {% endif %}
  # The template's code, which is let back in. .gitattributes, .gitignore, the coverage settings
  # and the manual all take this list from here.
  - &ours |
    !/manual/**
    !/src/*/.gitignore
    !/src/*/lakehouse/**
    !/src/*/transforms/versions.py
    !/tests/harness/**
    !/tests/merge/test_upsert.py
    !/tests/workspace/test_workspace.py
    !/tests/unit/test_dbutils.py
    !/tests/unit/test_feeds.py
    !/tests/unit/test_purity.py
    !/tests/unit/test_versions.py
  # Where the template's files once were. Copier would delete each with the user's edits to it, so
  # an update leaves a note there, with which an edit conflicts. A new project gets none of them.
  - &vacated |
    /src/*/lakehouse/changes.py
    /src/*/lakehouse/columns.py
    /src/*/lakehouse/csv_files.py
    /src/*/lakehouse/csv_layout.py
    /src/*/lakehouse/jars.py
    /src/*/lakehouse/log4j2.properties
    /src/*/lakehouse/machine.py
    /src/*/lakehouse/merge.py
    /src/*/lakehouse/new_files.py
    /src/*/lakehouse/session.py
    /src/*/lakehouse/tables.py
    /tests/harness/archive.py
    /tests/harness/causes.py
    /tests/harness/engines.py
    /tests/harness/failures.py
    /tests/harness/fake_dbutils.py
    /tests/harness/frames.py
    /tests/harness/isolation.py
    /tests/harness/keeper.py
    /tests/harness/local.py
    /tests/harness/mutation.py
    /tests/harness/plugin.py
    /tests/harness/remote.py
    /tests/harness/warm.py
    /tests/harness/writers.py
  - |
    {% if _copier_operation == 'update' %}
    !/src/*/lakehouse/*.*
    !/tests/harness/*.py
    {% endif %}
  - __pycache__
  - .*_cache
  - .DS_Store

# The answers as they were before this run, for validators.
_external_data:
  stored: "{{ _copier_conf.answers_file }}"

_message_after_copy: |
  Next, in {{ _copier_conf.dst_path }}:

      uv run pytest
  {% if example %}
      uv run orders-etl --input data/sample --output build/lake
  {% endif %}

  Commit the project to git now, so that `copier update` can merge into it later.
  {% include 'subfolder.jinja' %}

_message_after_update: |
  Review `git diff`, settle any conflict markers, then run `uv run pytest`.
  manual/changelog.md says what else an upgrade takes.
  {% from 'names.jinja' import literally %}
  {% if literally(pathjoin(_copier_conf.dst_path | string, 'tests/harness/plugin.py')) | fileglob %}

  Some of the template's files have moved, and left a note in their place. Once the tests pass,
  this deletes the notes:

      git grep -lz '^# Moved by the template' | xargs -0 rm
  {% endif %}
  {% include 'subfolder.jinja' %}
  {% if platform == 'databricks' and example %}

  An update adds none of the example's files. If you have just moved to Databricks, commit, then
  get the example's job with this, which overwrites nothing:

      uvx copier recopy --defaults -r :current: --skip '*' -x '*' -x '!/resources' -x '!/resources/*'
  {% endif %}

previous:
  type: yaml
  when: false
  default: >-
    {% from 'names.jinja' import literally %}
    {% set answers = pathjoin(_copier_conf.dst_path | string, _copier_conf.answers_file | string) %}
    {{ (_external_data.stored if literally(answers) | fileglob else {}) | to_json }}

ours_text: {type: str, when: false, default: *ours}
vacated_text: {type: str, when: false, default: *vacated}

template_files:
  type: yaml
  when: false
  default: "{{ ours_text.replace('!/', '').split() | to_json }}"

project_name:
  type: str
  help: The project's name, as people will read it
  default: my-pipeline
  validator: >-
    {% if not project_name | trim or '\n' in project_name %}Give a name, on one line.{% endif %}

package_name:
  type: str
  help: The Python package to import
  default: >-
    {% from 'names.jinja' import package_for %}{{ package_for(project_name) | trim }}
  validator: |
    {% from 'names.jinja' import literally, problem_with %}
    {% set package = pathjoin(_copier_conf.dst_path | string, 'src', package_name) %}
    {% set modules = (literally(package) ~ '/*.py') | fileglob | map('basename') %}
    {% set hidden = modules | select('in', ['jobs.py', 'lakehouse.py', 'transforms.py']) | sort %}
    {% if hidden and not previous %}
    The template's folder of the same name would hide {{ hidden | join(' and ') }} in src/{{ package_name }}.
    Rename the module, or make it a package: `git mv` transforms.py to transforms/__init__.py.
    {% elif previous.get('package_name', package_name) != package_name %}
    An update cannot rename the package: your own modules would stay behind.
    Keep {{ previous.package_name }}, or first rename it yourself: `git mv` src/{{ previous.package_name }}, replace the name in every file, .copier-answers.yml included, and commit.
    {% else %}
    {{ problem_with(package_name) }}
    {% endif %}

description:
  type: str
  help: One sentence on what the project does
  default: A PySpark and Delta Lake pipeline.
  validator: >-
    {% if '\n' in description %}Keep it to one line, as a package's summary must be.{% endif %}

platform:
  type: str
  help: Where the jobs will run
  choices:
    Apache Spark, on one machine or a cluster: spark
    Databricks: databricks
  default: spark

# The one table of versions. pyspark and delta-spark are pinned as a pair, because a resolver left
# free can pick a Delta that was never built for that Spark. Each pyspark is the newest of its line
# that its Delta accepts. Python is 3.12, the only one that the Databricks clients take. CI uses the
# first Java. `runtime`, `serverless` and `client` are the Databricks Runtime, serverless environment
# and databricks-connect that go together; a client must not be newer than its server.
# `delta_connect` says whether Maven has the plugin that serves the DeltaTable class over Connect.
stacks:
  type: yaml
  when: false
  default:
    "4.2":
      {pyspark: 4.2.0, delta: 4.4.1, scala: "2.13", python: "3.12", java: [17, 21, 25],
       runtime: "19", serverless: "6", client: "19.3", delta_connect: false}
    "4.1":
      {pyspark: 4.1.4, delta: 4.4.1, scala: "2.13", python: "3.12", java: [17, 21],
       runtime: "18", serverless: "5", client: "18.3", delta_connect: true}
    "4.0":
      {pyspark: 4.0.5, delta: 4.4.1, scala: "2.13", python: "3.12", java: [17, 21],
       runtime: "17.3", serverless: "4", client: "17.3", delta_connect: false}
    "3.5":
      {pyspark: 3.5.10, delta: 3.3.3, scala: "2.12", python: "3.12", java: [17],
       runtime: "16.4", serverless: "3", client: "16.4", delta_connect: false}

spark_version:
  type: str
  help: The Spark that your jobs run on
  choices: |
    {% for line, row in stacks.items() %}
    {{ line }} (Databricks Runtime {{ row.runtime }}): "{{ line }}"
    {% endfor %}
  # 4.1 is the newest Spark in a Databricks Runtime with long-term support.
  default: "{{ '4.1' if platform == 'databricks' else '4.2' }}"

databricks_compute:
  type: str
  help: The compute that the jobs use
  when: "{{ platform == 'databricks' }}"
  choices:
    Serverless: serverless
    Classic job clusters: classic
  default: serverless

ci:
  type: str
  help: The CI service
  choices:
    GitHub Actions: github
    GitLab CI/CD: gitlab
    Azure Pipelines: azure
    None: none
  default: github

example:
  type: bool
  help: Include the example orders pipeline and its tests?
  default: true
  validator: |
    {% if example and not previous.get('example', true) %}
    An update cannot add the example: its files are yours, and updates leave those alone.
    Answer no, then copy what you want from a fresh project with the same package name.
    {% endif %}

stack:
  type: yaml
  when: false
  default: "{{ stacks[spark_version] | to_json }}"

actions:
  type: yaml
  when: false
  default:
    checkout: "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1"
    java: "actions/setup-java@b6effb05e454b25005698d916606bdc6ffcbf961 # v5.7.0"
    uv: "astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1"
    cache: "actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5"
    upload: "actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0"
    databricks: "databricks/setup-cli@6bb7075f85b326f8b9ce160933dfe9bcd63c8121 # v1.13.0"

# What every CI service runs. Copier exits 0 on a conflict, so the first command looks for one.
checks:
  type: yaml
  when: false
  default:
    - if git grep -nE '^(<{7}|>{7}) ' || git ls-files '*.rej' | grep .; then exit 1; fi
    - uv run ruff check
    - uv run ruff format --check
    - uv run mypy
    - uv run pytest --junitxml=build/junit-local.xml
    - uv run pytest --spark stock --junitxml=build/junit-stock.xml

# What every CI service runs for each Databricks target, in this order.
deployments:
  type: yaml
  when: false
  default:
    staging:
      - databricks bundle deploy --target staging
      - databricks bundle run --target staging tests
    prod:
      - databricks bundle deploy --target prod

install_cli:
  type: str
  when: false
  default: >-
    curl -fsSL https://raw.githubusercontent.com/{{ actions.databricks.split()[0] | replace('@', '/') }}/install.sh

# The wheel's name. Without this, two underscores in a row would name another package to Databricks.
distribution:
  type: str
  when: false
  default: "{{ package_name | regex_replace('_+', '_') }}"

# What the suite needs wherever it runs, a Databricks job included.
test_requirements:
  type: yaml
  when: false
  default:
    - chispa>=0.12,<1
    - hypothesis>=6.140,<7
    - prettytable>=3.16,<4
    - pytest>=9,<10
    - sqlglot>=27

vacated_paths:
  type: yaml
  when: false
  default: |
    {% for pattern in vacated_text.split() %}
    - {{ pattern[1:] | replace('*', package_name) }}
    {% endfor %}

# The pages of docs/ that a project receives as its manual.
manual_pages:
  type: yaml
  when: false
  default:
    [databricks, engines, example, feeds, new-pipeline, questions, reference, testing,
     troubleshooting, updating]
