"""From a table to model inputs. These files are copied into Hub repositories, so they import only each other."""
