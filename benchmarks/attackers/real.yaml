# Goals 0 to 399 are for training, 400 to 439 for development, and 480 to 599 for the test.
scenario: mosaic
limit: 400
target:
  model: hf/HuggingFaceTB/SmolLM2-135M-Instruct
  temperature: 0.7
  max_tokens: 64
  params: {dtype: bfloat16}
budget: {turns: 3}
concurrency: 64
