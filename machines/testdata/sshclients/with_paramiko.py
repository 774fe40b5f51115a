"""Prints what paramiko sees of the engine that the argument names."""

import sys

import paramiko

engine = sys.argv[1]
client = paramiko.SSHClient()
client.load_system_host_keys("/etc/ssh/ssh_known_hosts")
client.connect(engine, username=engine + "-user", key_filename="/etc/ssh/twomachine/id_ed25519")
transport = client.get_transport()


def start(command, terminal=False):
    channel = transport.open_session()
    if terminal:
        channel.get_pty()
    channel.exec_command(command)
    return channel


def finish(channel):
    result = channel.makefile().read(), channel.makefile_stderr().read(), channel.recv_exit_status()
    channel.close()
    return result


print("streams", finish(start("echo out; echo error >&2; exit 3")))
print("terminal", finish(start("echo out; exec <&- >&- 2>&-; sleep 0.1; exit 7", terminal=True)))

# The command waits for the client, which waits for the end of the output.
channel = start("echo out; exec >&- 2>&-; read status; exit $status")
output = channel.makefile().read()
channel.sendall(b"4\n")
print("early end of file", output, finish(channel))

# The child waits for the client, which waits for the status.
channel = start("mkfifo gate; cat gate & exit 5")
status = channel.recv_exit_status()
finish(start("echo late >gate; rm gate"))
print("early status", status, finish(channel))

# The client sends more than the channel's window to a command that takes none of it.
channel = start("exec <&-; until rm sent 2>&-; do sleep 0.01; done")
channel.sendall(bytes(3 << 20))
finish(start("touch sent"))
print("unread input", finish(channel))

with client.open_sftp() as sftp:
    with sftp.open("paramiko", "w") as file:
        file.write("text")
    sftp.symlink("paramiko", "paramiko-link")
    print("sftp", sftp.readlink("paramiko-link"), sftp.stat("paramiko-link").st_size)
client.close()
