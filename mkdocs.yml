site_name: algestim
strict: true
theme:
  name: readthedocs
  highlightjs: false
extra_css: [site.css]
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
            docstring_style: google
            docstring_options: {warnings: false, returns_named_value: false, returns_multiple_items: false}
            docstring_section_style: list
            extensions: [docs/front_page.py]
            heading_level: 3
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            members_order: source
nav:
  - Home: index.md
  - Start here:
      - Statistics tutorial: tutorial-statistics.md
      - Algebra tutorial: tutorial-algebra.md
      - coming-from.md
      - guarantees.md
      - glossary.md
  - Fitting:
      - models.md
      - inference.md
      - data.md
      - regression.md
      - mixed-models.md
      - time-series.md
      - structural-models.md
      - categorical-models.md
      - custom-likelihood.md
  - Algebra:
      - solving.md
      - families.md
      - counting.md
      - certificates.md
      - root-counts.md
  - Other methods:
      - efficient.md
      - moments.md
      - constraints.md
      - parametric.md
  - Running it:
      - command-line.md
      - engines.md
      - docker.md
  - API reference:
      - api.md
      - api/ae.md
      - api/ae.models.md
      - api/ae.efficient.md
      - api/ae.moments.md
      - api/ae.constraints.md
      - api/ae.parametric.md
  - The project:
      - performance.md
      - architecture.md
      - changelog.md
