import { render } from 'preact';
import { Remote } from './remote.js';
import { Session } from './session.js';
import { Viewer } from './viewer.js';

// Another link differs only in its fragment, for which a browser would not load the page again.
addEventListener('hashchange', () => location.reload());

const session = new Session(location.hash.slice(1));
render(<Viewer session={session} remote={new Remote(session)} />, document.body);
