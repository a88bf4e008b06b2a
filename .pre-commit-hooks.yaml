- id: chelate-check
  name: chelate check
  description: Passes manuscripts, tables and bibliographies through Chelate's gates.
  language: python
  entry: chelate check
  # A change to a .bib file can break a paper that did not change, so it checks the whole project.
  args: [.]
  pass_filenames: false
  always_run: true
