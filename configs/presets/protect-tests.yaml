# Tests and their runners' settings can be read and run, but not changed.
rules:
  - path:
      - "**/{test,tests,spec,e2e,testdata,__tests__,__snapshots__,__mocks__}"
      - "**/{test_*.py,tests.py}"
      - "**/*_test.{go,py,rb,rs,c,cc,cpp,exs,dart}"
      - "**/*_spec.rb"
      - "**/*.{test,spec,cy}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}"
      - "**/*{Test,Tests}.{java,kt,cs,php,swift}"
    except: &not-the-projects-own
      - "**/{node_modules,.venv,venv,site-packages,dist-packages,.tox,.nox}"
      - "**/{__pycache__,.pytest_cache}"   # running the tests writes these
      - "{dist,target}"
      - "**/build/{classes,generated,kotlin,reports,resources,test-results,tmp}"   # Gradle's
      - "**/.git"   # a branch may be called test
    deny: [change]
    final: true
    id: library/protect-tests/tests
    reason: "tests cannot be changed, added or removed in this sandbox"
    alternative: "fix the code under test; if the test itself is wrong, tell the user what should change"
  - path:
      - "**/{conftest.py,pytest.ini,.pytest.ini,pytest.toml,.pytest.toml,tox.ini,noxfile.py,.coveragerc}"
      - "**/{jest,vitest,playwright,cypress,ava}.config.*"
      - "**/{jest.setup,vitest.setup,vitest.workspace,karma.conf,.mocharc}.*"
      - "**/{.rspec,phpunit.xml,phpunit.xml.dist}"
      - ".config/nextest.toml"
    except: *not-the-projects-own
    deny: [change]
    final: true
    id: library/protect-tests/settings
    reason: "a test runner's settings decide which tests count, so they cannot be changed in this sandbox"
    alternative: "give the runner an option for one run on its command line, or tell the user what should change"
