"""The way of a scan: in, counted, and placed among the known trees."""
