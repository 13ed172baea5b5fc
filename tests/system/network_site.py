"""Hosts and cards as network namespaces, each with its own name, processes and sshd, on a bridge in the tests' own.

Pair N is b10N at 192.168.101.(2N-1) and bluefield10N at the next address. They share the file system but for /run
and /dev/shm. Everything on a node ends with its first process, and nothing leads out of the bridge.
"""

import os
import pathlib
import shlex
import socket
import subprocess

from harness import run, write
from servers import wait_for

SWITCH, NETWORK = "192.168.101.254", "192.168.101.0/24"
BOOT = """hostname "$1"
mount --bind "$2/hosts" /etc/hosts
mount --bind /dev/null /etc/resolv.conf
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/sshd
ip link set lo up
echo ready
read -r address
ip address add "$address/24" dev eth0
ip link set eth0 up
exec /usr/sbin/sshd -D -f "$2/$1.conf" -E "$2/$1.log"
"""


def script(path, text):
    write(path, f"#!/bin/sh\n{text}\n").chmod(0o755)


class Network:
    def __init__(self, folder, pairs):
        self.folder, self.processes = pathlib.Path(folder), []
        names = [f"{kind}{100 + pair}" for pair in range(1, pairs + 1) for kind in ("b", "bluefield")]
        self.addresses = {name: f"192.168.101.{number}" for number, name in enumerate(names, 1)}

    def start(self):
        folder = self.folder
        for key in ("host_key", "user_key"):
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "test", "-f", folder / key)
        write(folder / "known_hosts", "* " + (folder / "host_key.pub").read_text())
        write(folder / "ssh_config", f"IdentityFile {folder}/user_key\nIdentitiesOnly yes\nIdentityAgent none\n"
              f"UserKnownHostsFile {folder}/known_hosts\nKexAlgorithms curve25519-sha256\n")
        # Both ends of a pair are also known by one name, in two domains.
        write(folder / "hosts", "127.0.0.1 localhost\n" + "".join(
            f"{address} {name} pair{name[-1]}.{name[:-3]}.test\n" for name, address in self.addresses.items()))
        script(folder / "bin" / "ssh", f'exec /usr/bin/ssh -F {folder}/ssh_config "$@"')
        # A card's shell is this machine's, so it has to be told what it runs on.
        script(folder / "card-bin" / "uname", '[ "$1" = -m ] && echo aarch64 || exec /bin/uname "$@"')
        # Left alone, a bridge takes its lowest port's address, and unplugging that node would cut the tests off too.
        run("ip", "link", "add", "br0", "address", "02:00:00:00:00:fe", "up", "type", "bridge")
        run("ip", "address", "add", f"{SWITCH}/24", "dev", "br0")
        for name, address in self.addresses.items():
            self.boot(name, address)

    def boot(self, name, address):
        folder = self.folder
        path = f"{folder}/card-bin:" * name.startswith("bluefield") + f"{folder}/bin:/usr/bin:/bin"
        write(folder / f"{name}.conf", f"ListenAddress {address}\nHostKey {folder}/host_key\nPidFile none\n"
              f"AuthorizedKeysFile {folder}/user_key.pub\nAuthenticationMethods publickey\nStrictModes no\n"
              f"PermitUserRC no\nSetEnv HOME={folder} PATH={path} TZ=UTC OMPI_ALLOW_RUN_AS_ROOT=1 "
              "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_btl_vader_single_copy_mechanism=none TMPDIR=/run\n")
        node = subprocess.Popen(["unshare", "--net", "--uts", "--mount", "--pid", "--mount-proc", "--kill-child",
                                 "sh", "-ec", BOOT, "sh", name, folder],
                                stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.processes.append(node)
        assert node.stdout.readline() == "ready\n"
        run("ip", "link", "add", name, "type", "veth", "peer", "name", "eth0", "netns", node.pid)
        run("ip", "link", "set", name, "master", "br0", "up")
        print(address, file=node.stdin, flush=True)
        wait_for(lambda: socket.create_connection((address, 22), 5).close() or True)

    def stop(self):
        for node in self.processes:
            node.kill()
            node.wait()
        subprocess.run(["ip", "link", "delete", "br0"], check=False)

    def plug(self, name, is_in):
        run("ip", "link", "set", name, *(["master", "br0"] if is_in else ["nomaster"]))
        if is_in:
            # Forget that it could not be found.
            for node in self.processes:
                run("nsenter", "--target", node.pid, "--net", "ip", "neighbour", "flush", "all")

    def on(self, name, *command):
        """The command line that runs `command` on a node, in the present folder."""
        remote = f"cd {shlex.quote(os.getcwd())} && exec {shlex.join(map(str, command))}"
        return [self.folder / "bin" / "ssh", "-o", "BatchMode=yes", self.addresses[name], remote]
