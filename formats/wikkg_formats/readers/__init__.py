"""A reader for each format. `wikkg_formats.registry` lists them."""
