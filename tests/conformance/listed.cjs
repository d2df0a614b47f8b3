// Cases whose values are known to differ from those on file. Their dtypes and shapes must still match.

module.exports = [
  {
    cases: /^test_(bernoulli|training_dropout(_default)?(_mask)?$)/,
    reason: "random outputs, which the case took from NumPy's generator",
  },
  {
    cases: /^test_resize_downsample_scales_(cubic|linear)_align_corners$/,
    reason:
      'the case aligns with a fractional output size; ONNX Runtime and later ONNX use the whole one',
  },
  {
    cases: /^test_maxunpool_export_with_output_shape$/,
    reason: 'the case indexes the default shape; ONNX Runtime and later ONNX index the given one',
  },
  {
    cases: /^test_dft_inverse(_opset19)?$/,
    reason: 'the case holds rounding noise of 2e-7 where the exact value is 0',
  },
];
