// Prints what libssh sees of the engine that the first argument names. The second argument is the user.
#include <libssh/libssh.h>
#include <libssh/sftp.h>
#include <stdio.h>
#include <stdlib.h>

static ssh_session session;

static void require(int ok, const char *what) {
	if (!ok) {
		fprintf(stderr, "%s: %s\n", what, ssh_get_error(session));
		exit(1);
	}
}

static void run(const char *command, int terminal) {
	ssh_channel channel = ssh_channel_new(session);
	require(ssh_channel_open_session(channel) == SSH_OK, "opening a session");
	require(!terminal || ssh_channel_request_pty(channel) == SSH_OK, "asking for a terminal");
	require(ssh_channel_request_exec(channel, command) == SSH_OK, command);
	char buffer[256];
	int count;
	while ((count = ssh_channel_read(channel, buffer, sizeof buffer, 0)) > 0) {
		fwrite(buffer, 1, count, stdout);
	}
	// Like many programs, this one closes the channel at the end of the output, and only then asks for the status.
	ssh_channel_close(channel);
	printf("status %d\n", ssh_channel_get_exit_status(channel));
	ssh_channel_free(channel);
}

int main(int argc, char **argv) {
	session = ssh_new();
	require(argc == 3, "usage: with_libssh ENGINE USER");
	int no = 0;
	ssh_options_set(session, SSH_OPTIONS_PROCESS_CONFIG, &no);
	ssh_options_set(session, SSH_OPTIONS_HOST, argv[1]);
	ssh_options_set(session, SSH_OPTIONS_USER, argv[2]);
	ssh_options_set(session, SSH_OPTIONS_ADD_IDENTITY, "/etc/ssh/twomachine/id_ed25519");
	ssh_options_set(session, SSH_OPTIONS_KNOWNHOSTS, "/etc/ssh/ssh_known_hosts");
	require(ssh_connect(session) == SSH_OK, "connecting");
	require(ssh_session_is_known_server(session) == SSH_KNOWN_HOSTS_OK, "checking the host key");
	require(ssh_userauth_publickey_auto(session, NULL, NULL) == SSH_AUTH_SUCCESS, "logging in");

	run("echo out; exit 3", 0);
	run("exec >&- 2>&-; sleep 0.1; exit 4", 0);
	run("echo terminal; exit 7", 1);

	sftp_session sftp = sftp_new(session);
	require(sftp != NULL && sftp_init(sftp) == SSH_OK, "starting SFTP");
	require(sftp_symlink(sftp, "libssh-target", "libssh-link") == SSH_OK, "making a link");
	sftp_free(sftp);
	run("readlink libssh-link", 0);
	ssh_disconnect(session);
	return 0;
}
