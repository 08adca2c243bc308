# Tests and their runners' settings can be read and run, but not changed.
extends: default
rules:
  - path:
      - "sandbox/**/{test,tests,spec,e2e,testdata,__tests__,__snapshots__,__mocks__}"
      - "sandbox/**/{test_*.py,tests.py}"
      - "sandbox/**/*_test.{go,py,rb,rs,c,cc,cpp,exs,dart}"
      - "sandbox/**/*_spec.rb"
      - "sandbox/**/*.{test,spec,cy}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}"
      - "sandbox/**/*{Test,Tests}.{java,kt,cs,php,swift}"
    except: &not-the-projects-own
      - "sandbox/**/{node_modules,.venv,venv,site-packages,dist-packages,.tox,.nox}"
      - "sandbox/**/{__pycache__,.pytest_cache}"   # running the tests writes these
      - "sandbox/{dist,target}"
      - "sandbox/**/build/{classes,generated,kotlin,reports,resources,test-results,tmp}"   # Gradle's
      - "sandbox/**/.git"   # a branch may be called test
    deny: [mutate-content, mutate-structure]
    final: true
    id: library/protect-tests/tests
    reason: "tests cannot be changed, added or removed in this sandbox"
    alternative: "fix the code under test; if the test itself is wrong, tell the user what should change"
  - path:
      - "sandbox/**/{conftest.py,pytest.ini,.pytest.ini,pytest.toml,.pytest.toml,tox.ini,noxfile.py,.coveragerc}"
      - "sandbox/**/{jest,vitest,playwright,cypress,ava}.config.*"
      - "sandbox/**/{jest.setup,vitest.setup,vitest.workspace,karma.conf,.mocharc}.*"
      - "sandbox/**/{.rspec,phpunit.xml,phpunit.xml.dist}"
      - "sandbox/.config/nextest.toml"
    except: *not-the-projects-own
    deny: [mutate-content, mutate-structure]
    final: true
    id: library/protect-tests/settings
    reason: "a test runner's settings decide which tests count, so they cannot be changed in this sandbox"
    alternative: "give the runner an option for one run on its command line, or tell the user what should change"
