package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/lifecycle/lifecycle/internal/text/suggest"
)

// Choice is the value of a flag that takes one of a few words.
type Choice struct {
	Words  []string
	chosen string
	store  func(string)
}

// NewChoice returns a Choice that hands its value to store. The first word is the default.
func NewChoice(store func(string), words ...string) *Choice {
	store(words[0])
	return &Choice{Words: words, chosen: words[0], store: store}
}

func addChoice(flags *pflag.FlagSet, name, usage string, store func(string), words ...string) {
	flags.Var(NewChoice(store, words...), name, usage)
}

// Set implements pflag.Value.
func (c *Choice) Set(word string) error {
	if err := suggest.OneOf("value", word, c.Words); err != nil {
		return err
	}
	c.chosen = word
	c.store(word)
	return nil
}

func (c *Choice) String() string { return c.chosen }

// Type implements pflag.Value.
func (c *Choice) Type() string { return strings.Join(c.Words, "|") }

// Choices is the value of a flag that takes a list of words from a fixed set. The flag may be repeated, or use commas.
type Choices struct {
	Words  []string
	chosen *[]string
}

// Set implements pflag.Value.
func (c *Choices) Set(list string) error {
	for word := range strings.SplitSeq(list, ",") {
		word = strings.TrimSpace(word)
		if err := suggest.OneOf("value", word, c.Words); err != nil {
			return err
		}
		*c.chosen = append(*c.chosen, word)
	}
	return nil
}

func (c *Choices) String() string {
	if c.chosen == nil { // pflag calls String on a zero value, to tell whether the default is worth showing
		return ""
	}
	return strings.Join(*c.chosen, ",")
}

// Type implements pflag.Value.
func (c *Choices) Type() string { return "LIST" }

// count is the value of a flag that takes a whole number of at least 1.
type count int

func addCount(flags *pflag.FlagSet, into *int, name, usage string) {
	*into = 1
	flags.Var((*count)(into), name, usage)
}

func (c *count) Set(text string) error {
	const most = 10000
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > most {
		return fmt.Errorf("give a whole number from 1 to %d", most)
	}
	*c = count(n)
	return nil
}

func (c *count) String() string { return strconv.Itoa(int(*c)) }
func (c *count) Type() string   { return "N" }

// percentage is the value of a flag that takes a whole number from 0 to 100, with or without "%".
type percentage int

func (p *percentage) Set(text string) error {
	n, err := strconv.Atoi(strings.TrimSuffix(text, "%"))
	if err != nil || n < 0 || n > 100 {
		return errors.New("give a whole number from 0 to 100")
	}
	*p = percentage(n)
	return nil
}

func (p *percentage) String() string { return strconv.Itoa(int(*p)) }
func (p *percentage) Type() string   { return "PERCENT" }

// Shard is the value of --shard: part number Index, counted from 1, of Count parts. The zero Shard selects all scenarios.
type Shard struct{ Index, Count int }

// Set implements pflag.Value.
func (s *Shard) Set(text string) error {
	var index, total count
	before, after, _ := strings.Cut(text, "/")
	if index.Set(before) != nil || total.Set(after) != nil || index > total {
		return errors.New("give I/N with I from 1 to N, as in 1/4")
	}
	*s = Shard{int(index), int(total)}
	return nil
}

func (s *Shard) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

// Type implements pflag.Value.
func (s *Shard) Type() string { return "I/N" }
