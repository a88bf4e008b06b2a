"""The detectors behind the screens, which look at every file before anything is dispatched.

`extract.texts_of` gives all the text of a file, `instructions` finds what is aimed at a model
in it, and `secrets` finds credentials. Nothing is imported here, so that `secrets` stays light.
"""
