import { render } from 'preact';
import { Remote } from './remote.js';
import { Session } from './session.js';
import { Viewer } from './viewer.js';

// Links differ only in their fragment, and a browser does not reload the page for a new fragment.
addEventListener('hashchange', () => location.reload());

const session = new Session(location.hash.slice(1));
render(<Viewer session={session} remote={new Remote(session)} />, document.body);
