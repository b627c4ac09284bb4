"""The studio: the thesis's GUI, in a browser. Only `server` and `views` know of NiceGUI."""
