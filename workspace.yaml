load_from:
  - python_module: web_analytics_assets.definitions
