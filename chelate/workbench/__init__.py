"""The page on which a person watches and steers an agent's session, and decides on findings.

`server` guards and routes, `operations` is all that the page may ask for, and `static/` is the
page itself: ES modules that the browser runs as they are.
"""
