"""Logger files and LoRaWAN uplinks in, readings in UTC and in our units out."""
