"""Serves SMTP on loopback. Prints its port, then each message as a line of JSON."""

import asyncio
import email.policy
import json
import ssl
import subprocess
import sys

from aiosmtpd.smtp import SMTP, AuthResult

REFUSALS = {"nobody": "550 No such mailbox", "greylisted": "451 Try again later"}


class Handler:
    async def handle_RCPT(self, server, session, envelope, address, options):
        mailbox = address.split("@")[0]
        if mailbox == "drop-before":
            server.transport.abort()
        envelope.rcpt_tos.append(address)
        return REFUSALS.get(mailbox, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if envelope.rcpt_tos[0].startswith("drop-after"):
            server.transport.abort()
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        received = {kind: mail.get_body(kind).get_content() for kind in ("plain", "html")}
        received["to"] = envelope.rcpt_tos
        received["headers"] = dict(mail)
        received["encrypted"] = server.transport.get_extra_info("ssl_object") is not None
        print(json.dumps(received), flush=True)
        return "250 OK"


def authenticate(server, session, envelope, mechanism, login):
    return AuthResult(success=tuple(login) == (b"brief@example.com", b"right"), handled=False)


def tls_context():
    subprocess.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
        " -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        " -keyout key.pem -out cert.pem".split(),
        check=True,
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    return context


async def serve(tls):
    context = tls_context()
    upgrade = context if tls == "starttls" else None
    server = await asyncio.get_running_loop().create_server(
        lambda: SMTP(
            Handler(),
            hostname="localhost",
            tls_context=upgrade,
            authenticator=authenticate,
            auth_require_tls=bool(upgrade),
        ),
        "127.0.0.1",
        ssl=context if tls == "implicit" else None,
    )
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(serve(sys.argv[1]))
