"""What goes on a map, as GeoJSON: the layers of a site or a model, and the located track of a file."""
