import { Dialog } from '../shared/dialog.js';

export interface Question {
  action: string;
  title: string;
  warnings: string[];
  perform(): void;
}

export function Confirm({
  question: { action, title, warnings, perform },
  onClose,
}: {
  question: Question;
  onClose(): void;
}) {
  // The second half of a double click may land on a button of the dialog that the first half has opened.
  const once = (work: () => void) => (event: MouseEvent) => event.detail <= 1 && work();
  const confirm = () => {
    onClose();
    perform();
  };
  return (
    <Dialog title={title} onClose={onClose}>
      {warnings.map((warning) => (
        <p key={warning}>{warning}</p>
      ))}
      <footer>
        <button type="button" autofocus onClick={once(onClose)}>
          Cancel
        </button>
        <button type="button" class="primary" onClick={once(confirm)}>
          {action}
        </button>
      </footer>
    </Dialog>
  );
}
