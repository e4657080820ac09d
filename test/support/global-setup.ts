import { hasShared } from './shared.js';

export default function announceSkips() {
  if (!hasShared) console.warn('Skipping the tests that read ../shared: that folder is absent.');
}
