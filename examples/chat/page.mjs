import '../site/status.mjs';
