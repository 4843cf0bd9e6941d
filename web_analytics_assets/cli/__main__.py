from web_analytics_assets.cli.app import main

main()
