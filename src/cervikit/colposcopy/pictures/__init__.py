"""The reports' pictures. They are blurred beyond the cervix, and wherever else a patient's name could be printed."""
