# Two GPU nodes with a card each, paired by list. Two ranks on each host, one on each card.
hosts: b[101-102]
nics: bluefield[101-102]
host-slots: 2

host-prefix: /opt/sluice/host
device-prefix: /opt/sluice/device
host-mpi-prefix: /opt/openmpi/host
device-mpi-prefix: /opt/openmpi/device
wrapper: /opt/sluice/start-daemon

telemetry: /var/lib/sluice-collect/node.spool
network: 192.168.101.0/24
