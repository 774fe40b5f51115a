"""Prints what AsyncSSH sees of the engine that the argument names."""

import asyncio
import sys

import asyncssh


def connect(engine):
    return asyncssh.connect(
        engine, username=engine + "-user", config=None,
        client_keys=["/etc/ssh/twomachine/id_ed25519"], known_hosts="/etc/ssh/ssh_known_hosts",
    )


async def commands(conn):
    for terminal in None, "vt100":
        for command in "echo out; exit 3", "kill $$", "kill -BUS $$", "exec <&- >&- 2>&-; sleep 0.1; kill -USR1 $$":
            result = await conn.run(command, term_type=terminal)
            print(terminal, repr(result.stdout), result.exit_status, result.exit_signal and result.exit_signal[0])
    process = await conn.create_process("echo ready; exec cat")
    await process.stdout.readline()
    process.terminate()
    print("signalled", (await process.wait()).exit_signal[0])
    async with conn.start_sftp_client() as sftp:
        await sftp.symlink("target", "asyncssh-link")
        print("sftp", await sftp.readlink("asyncssh-link"))


async def limit(conn):
    _, forwarded = await conn.open_connection("localhost", 22)
    held = [await conn.create_process("cat") for _ in range(9)]
    await conn.start_sftp_client()
    try:
        await conn.run("true")
    except asyncssh.ChannelOpenError as error:
        print("eleventh", error.code, error.reason)
    reader, _ = await conn.open_connection("localhost", 22)
    print("forwarded", await reader.readexactly(7))
    forwarded.close()

    # One slot is left, and each session takes it as soon as the last has ended, whichever side closed that one.
    held[0].stdin.write_eof()
    await held[0].wait()
    for _ in range(15):
        await next_turn(conn)
        await conn.run("true", check=True)
        await next_turn(conn)
        process = await conn.create_process("cat")
        process.close()
        await process.wait_closed()
    print("one slot is enough")


async def next_turn(conn):
    """OpenSSH frees a slot only after it has read all waiting packets, so it needs one round trip between sessions."""
    if sys.argv[1] == "theirs":
        try:
            await conn.open_connection("localhost", 9)
        except asyncssh.ChannelOpenError:
            pass


async def main():
    for part in commands, limit:
        async with connect(sys.argv[1]) as conn:
            await part(conn)


asyncio.run(main())
