"""The canal, its ora and the cervix's shape: masks in, millimetres out."""
