"""The one guard before every page, websocket, download, layer and upload."""
