extends: protect-tests
