site_name: tf-curiosity
site_description: Curiosity-driven reinforcement learning in TensorFlow 2, true to the originals
use_directory_urls: false # The built pages then open from a folder, with no server.
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/
not_in_nav: tests/parity/README.md
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [navigation.tabs, navigation.footer, content.code.copy]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The anchors that GitHub gives, so that one link serves both
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How-to:
      - Use your own task: environments.md
      - Add or write a bonus: bonuses.md
      - Train, stop and resume: runs.md
      - Compare over seeds: studies.md
      - Plot logs: plots.md
      - Export and evaluate: exports.md
      - Work from Python: python.md
      - Run MiniGrid: minigrid.md
      - Use GPUs and clusters: scaling.md
      - Reproduce old results: reproducing.md
      - Import old models: importing.md
  - Algorithms and bonuses:
      - Choosing a bonus: choosing.md
      - Choosing a PPO: ppos.md
      - rnd.md
      - curiosity.md
      - ppo2.md
      - actor_critic.md
      - Forks of RND: [bottleneck.md, action_balance.md, multi_head.md, meta_rl.md, step_prediction.md]
      - garage, off-policy: [What they share: garage.md, ddpg.md, td3.md, dqn.md]
      - garage, on-policy:
          [What they share: garage_on_policy.md, vpg.md, ppo.md, trpo.md, reps.md, te_ppo.md, optimizers.md]
  - Results: results.md
  - Reference:
      - glossary.md
      - flags.md
      - presets.md
      - api.md
      - performance.md
      - architecture.md
      - Differences from the originals: BUILD_NOTES.md
      - CHANGELOG.md
