site_name: maumau
site_description: A fast, exact reinforcement-learning environment for the card game Mau Mau
strict: true
use_directory_urls: false # So that site/index.html opens from disk.
exclude_docs: figures.json
validation:
  anchors: warn
  omitted_files: warn

theme:
  name: material
  font: false # It would load them from another host.
  palette: { primary: green }
  features: [navigation.sections, content.code.copy]

hooks: [tools/generated_pages.py]
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents]
          options:
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }

nav:
  - index.md
  - Start:
      - first-agent.md
      - first-bot.md
      - play.md
  - How to:
      - training.md
      - research.md
      - loop.md
      - gymnasium.md
      - evaluation.md
      - bots.md
      - protocol.md
      - onnx.md
      - review.md
      - records.md
      - datasets.md
      - language-models.md
      - jax.md
      - integrations.md
  - Reference:
      - rules.md
      - environment.md
      - agents.md
      - benchmark.md
      - commands.md
      - api.md
      - formats.md
      - glossary.md
  - Explanation:
      - statistics.md
      - exploit.md
      - game-theory.md
      - hoarding.md
      - performance.md
  - Development:
      - architecture.md
      - contributing.md
      - changelog.md
