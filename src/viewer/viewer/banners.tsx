import { useEffect, useState } from 'preact/hooks';
import { Icon } from '../shared/icon.js';
import { leaseIdOf, type ViewerState } from './state.js';

/** A request folds to one line once the person has taken over, to leave the room to the desktop. */
function HelpRequest({ reason, isHolder }: { reason: string; isHolder: boolean }) {
  const [isFolded, setFolded] = useState(isHolder);
  useEffect(() => setFolded(isHolder), [isHolder]);
  return (
    <p class={isFolded ? 'banner folded' : 'banner'}>
      <Icon name="alert" />
      <span>
        <strong>The Bot asks for help:</strong> <bdi>{reason}</bdi>
      </span>
      <button
        type="button"
        class="quiet fold"
        aria-label="The whole request"
        aria-expanded={!isFolded}
        onMouseDown={(event) => event.preventDefault()}
        onClick={() => setFolded(!isFolded)}
      >
        <Icon name="down" />
      </button>
    </p>
  );
}

export function Banners({ state }: { state: ViewerState }) {
  const { line, presence, notice } = state;
  const isHolder = leaseIdOf(state) !== undefined;
  const endsSoonAt = presence?.link?.endsSoonAt;
  return (
    <div class="banners" aria-live="polite">
      {line !== 'refused' &&
        presence?.helpRequests.map(({ id, reason }) => <HelpRequest key={id} reason={reason} isHolder={isHolder} />)}
      {isHolder && endsSoonAt && (
        <p class="banner">
          <Icon name="alert" />
          <span>
            <strong>This link expires at {new Date(endsSoonAt).toLocaleTimeString()}.</strong> Hand back before then, or
            ask for a new link to resume with.
          </span>
        </p>
      )}
      {isHolder && line === 'stalled' && (
        <p class="toast">The daemon does not answer. Your keys and clicks are not arriving.</p>
      )}
      {notice && line !== 'stalled' && <p class="toast">{notice}</p>}
    </div>
  );
}
