/** `computerd/receipts`: checking and comparing receipts, with no daemon. */
export type { Comparison, Receipt, SignedReceipt } from '../../protocol/receipt.js';
export { compareReceipts } from './compare.js';
export { verifyReceipt } from './signatures.js';
