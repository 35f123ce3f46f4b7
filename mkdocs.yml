site_name: algestim
strict: true
theme:
  name: readthedocs
  highlightjs: false
hooks: [docs/front_page.py]
exclude_docs: |
  *.py
  __pycache__/
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions: [tables, pymdownx.superfences, {pymdownx.highlight: {noclasses: true}}, {toc: {permalink: true}}]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., bridges]
          options:
            docstring_style: null
            extensions: [docs/front_page.py]
            heading_level: 3
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            merge_init_into_class: true
            members_order: source
nav:
  - index.md
  - Start here:
      - tutorial-statistics.md
      - tutorial-algebra.md
      - coming-from.md
      - guarantees.md
      - glossary.md
  - Fitting:
      - models.md
      - mixed-models.md
      - time-series.md
      - regression.md
      - structural-models.md
      - categorical-models.md
      - discrete-models.md
      - custom-likelihood.md
      - inference.md
      - data.md
  - Algebra:
      - solving.md
      - numbers.md
      - families.md
      - counting.md
      - components.md
      - certificates.md
      - root-counts.md
  - Other methods:
      - efficient.md
      - moments.md
      - constraints.md
      - parametric.md
  - Running it:
      - command-line.md
      - files.md
      - engines.md
      - docker.md
  - Reference:
      - api.md
      - reference.md
      - performance.md
      - architecture.md
      - changelog.md
