import type { TLSSocket } from 'node:tls';
import { CrdshiftError } from '../../errors.js';
import { http } from '../../wire/http.js';
import { rejection } from '../../wire/status.js';
import type { Webhook } from '../review/webhook.js';

/** Ends a connection whose TLS or HTTP has failed. Says why in the log, and to the caller if it can be told. */
export function endBroken({ reporter, limits }: Webhook, socket: TLSSocket, code: string = ''): void {
  const tooSlow = (what: string): CrdshiftError =>
    new CrdshiftError('too-slow', `${what} within ${limits.headerTimeoutSeconds} s`, {
      help: 'the limit is --header-timeout-seconds',
    });
  const hangUp = (error?: CrdshiftError): void => {
    if (error) reporter.rejected(error);
    socket.destroy();
  };
  const answer = (error: CrdshiftError): void => {
    if (!socket.writable) return hangUp();
    reporter.rejected(error);
    socket.write(replyTo(error));
    socket.destroySoon();
  };

  if (code === 'ERR_HTTP_REQUEST_TIMEOUT') {
    // Go opens spare connections ahead of need, so one that has sent nothing is left open.
    if (socket.bytesRead > 0) answer(tooSlow('the headers did not arrive'));
  } else if (code.startsWith('HPE_') && code !== 'HPE_INVALID_EOF_STATE') {
    answer(new CrdshiftError('invalid-request', `not a valid HTTP/1.1 request (${code})`));
  } else if (code === 'ERR_TLS_HANDSHAKE_TIMEOUT') {
    hangUp(tooSlow('the TLS handshake did not end'));
  } else {
    hangUp(tlsFault(socket, code));
  }
}

/** The error to log for a failed TLS connection, or `undefined` if the caller only disconnected. */
function tlsFault({ authorizationError }: TLSSocket, code: string): CrdshiftError | undefined {
  // Node reports a certificate that it has refused as a reset.
  if (authorizationError) {
    return new CrdshiftError('unknown-client', `the client certificate is not trusted (${authorizationError})`, {
      help: 'it must be valid now, for client use, and from a CA in --client-ca',
    });
  }
  if (code === 'ERR_SSL_PEER_DID_NOT_RETURN_A_CERTIFICATE') {
    return new CrdshiftError('unknown-client', 'the caller showed no client certificate', {
      help: 'the apiserver shows none on conversion calls: use --client-ca only behind a proxy that does',
    });
  }
  if (!code.startsWith('ERR_SSL_')) return undefined;
  return new CrdshiftError('invalid-request', `TLS failed (${code})`, {
    help: "the caller must use HTTPS and trust this certificate; `crdshift doctor` checks a CRD's caBundle",
  });
}

function replyTo(error: CrdshiftError): string {
  const status = rejection(error);
  const body = JSON.stringify(status);
  const headers = `content-type: application/json\r\ncontent-length: ${body.length}\r\nconnection: close`;
  return `HTTP/1.1 ${status.code} ${http.STATUS_CODES[status.code]}\r\n${headers}\r\n\r\n${body}`;
}
