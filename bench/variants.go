package main

import "context"

// variantsOfPlainChart measures what the search for variants costs a chart that has nothing to switch on.
func (b *bench) variantsOfPlainChart(ctx context.Context) error {
	samples, err := b.measureInTurn(ctx, b.runOnEmbedded(databaseChart, "--variants=false"), b.runOnEmbedded(databaseChart))
	if err != nil {
		return err
	}
	off := b.recordTime("A chart with nothing to switch on, `--variants=false`", samples[0])
	on := b.recordTime("The same by default", samples[1])
	b.compare("Variants on ÷ off, with nothing to switch on", on/off, 1.1, "")
	return nil
}
