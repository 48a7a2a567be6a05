site_name: graphsched
site_description: Scheduling with graph neural networks
strict: true
use_directory_urls: false

theme:
  name: readthedocs
  highlightjs: false

nav:
  - Overview: index.md
  - Tutorial: tutorial.md
  - Using it:
      - Commands and Python: usage.md
      - Training: training.md
      - Learners: learners.md
      - Features and encoders: features.md
      - Evaluation: evaluation.md
      - Studies and datasets: studies.md
      - Extending: extending.md
      - Your own networks: networks.md
      - Gymnasium environments: environments.md
  - Problems:
      - Workflows: workflow.md
      - Running a workflow: execution.md
      - Snakemake scheduler: snakemake.md
      - Edge batching: edge.md
      - Pricing: pricing.md
      - Timetabling: timetable.md
      - A term from tables: registrar.md
      - Timetable outputs: timetable-output.md
      - Small changes to a timetable: timetable-changes.md
      - Job shop: jobshop.md
      - Reference formulations: reference.md
  - File formats:
      - Workflows and all files: formats.md
      - Edge batching: edge-formats.md
      - Pricing: pricing-formats.md
  - API reference:
      - graphsched: api/graphsched.md
      - graphsched.core: api/core.md
      - graphsched.nn: api/networks.md
      - graphsched.rl.learner: api/learner.md
      - graphsched.problems: api/problems.md
      - graphsched.methods.fictitious: api/fictitious.md
  - Background:
      - Architecture: architecture.md
      - Results: results.md
      - Glossary: glossary.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - tables
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: google
            filters: public
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
