export * from 'fourlane/ort';
export { default } from 'fourlane/ort';
