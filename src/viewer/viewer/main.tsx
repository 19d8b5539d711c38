import { render } from 'preact';
import { Clipboards } from './clipboards.js';
import { Remote } from './remote.js';
import { Session } from './session.js';
import { Viewer } from './viewer.js';

// Links differ only in their fragment, and a browser does not reload the page for a new fragment.
addEventListener('hashchange', () => location.reload());

/** A takeover belongs to the browser in which it began. A frame that may store nothing counts as a new one at each load. */
function deviceId(): string {
  const fresh = crypto.getRandomValues(new BigUint64Array(2)).join('-');
  try {
    localStorage.computerdDevice ??= fresh;
    return localStorage.computerdDevice;
  } catch {
    return fresh;
  }
}

const ticket = location.hash.slice(1);
const session = new Session(ticket.startsWith('cpv_') ? `${ticket}.${deviceId()}` : ticket);
const remote = new Remote(session);
render(<Viewer session={session} remote={remote} clipboards={new Clipboards(session, remote)} />, document.body);
