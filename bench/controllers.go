package main

import "context"

// withoutController measures what running controllers by default costs a chart that has none.
func (b *bench) withoutController(ctx context.Context) error {
	samples, err := b.measureInTurn(ctx, b.runOnEmbedded(databaseChart, "--workloads", "simulated"), b.runOnEmbedded(databaseChart))
	if err != nil {
		return err
	}
	simulated := b.recordTime("A chart without a controller, with `--workloads simulated`", samples[0])
	byDefault := b.recordTime("The same by default", samples[1])
	b.compare("No controller: the default ÷ `--workloads simulated`", byDefault/simulated, 1.1, "")
	return nil
}
