# An agent that sees ./project only through sandboxfs, under ./policy/policy.yaml.
# Make an empty ./view first. docs/deploying.md explains the rest.
services:
  sandboxfs:
    image: sandboxfs # built from the Containerfile
    command: [mount, --mkdir, --allow-other, --owner=1000:1000, --policy=/etc/sandboxfs/policy.yaml, --log=-, /data, /sandbox/work]
    devices: [/dev/fuse]
    cap_add:
      - SYS_ADMIN # to mount
      - SYS_PTRACE # to write a reason to a refused process's standard error
    security_opt: [apparmor=unconfined] # the engine's own profile forbids mounting
    network_mode: none
    init: true # reaps the agent's orphans
    volumes:
      - ./project:/data
      # The folder, since a bound file stays the old one when an editor replaces it.
      - ./policy:/etc/sandboxfs:ro
      - ./view:/sandbox:rshared
    healthcheck:
      test: [CMD, /sandbox/work/.sandboxfs/bin/sandboxfs, --version]
      interval: 5s

  agent:
    image: busybox # yours
    command: [sleep, infinity]
    working_dir: /sandbox/work
    depends_on:
      sandboxfs: {condition: service_healthy}
    pid: service:sandboxfs # so that reasons reach the agent's processes
    # The server's /proc/PID/root leads to /data. These three keep the agent out of it.
    user: "1000:1000"
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    volumes:
      - ./view:/sandbox:rslave
