import { type DestinationStream, destination, type Logger, pino } from 'pino';

const SECRET_FIELDS = ['token', 'authorization', 'secret', 'password', 'env', 'stdin'];
const CENSOR = '[redacted]';

/**
 * JSON lines on stderr. Parameters are never logged. As a second guard, fields with telling names are redacted, and so
 * are the daemon's own secrets wherever they appear.
 */
export function createLogger(level: string, secrets: string[], to: DestinationStream = destination(2)): Logger {
  const paths = SECRET_FIELDS.flatMap((field) => [field, `*.${field}`, `*.*.${field}`]);
  const streamWrite = (line: string) => secrets.reduce((text, secret) => text.replaceAll(secret, CENSOR), line);
  const options = { level, base: null, timestamp: pino.stdTimeFunctions.isoTime };
  return pino({ ...options, redact: { paths, censor: CENSOR }, hooks: { streamWrite } }, to);
}
