export * from 'fourlane/ort';
