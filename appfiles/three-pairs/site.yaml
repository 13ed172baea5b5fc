# 80 host and 32 device ranks on three pairs. Each card has the address after its host's: .2, .4 and .6.
hosts: 192.168.101.[1,3,5]
pairing: odd-even
host-slots: 32
host-ranks: 80
device-slots: 16
device-ranks: 32

host-prefix: /opt/sluice/host
device-prefix: /opt/sluice/device
host-mpi-prefix: /opt/openmpi/host
device-mpi-prefix: /opt/openmpi/device
wrapper: /opt/sluice/start-daemon

telemetry: /var/lib/sluice-collect/node.spool
network: 192.168.101.0/24
