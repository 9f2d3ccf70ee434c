// Package access decides every permission of the forge, by asking OpenFGA.
//
// The rules are in model.fga and nowhere else. Go states facts (the caller is an agent, its owner
// is a reader here) and sends them with each question as contextual tuples. OpenFGA stores none of
// them, so it has no copy of the accounts that could fall behind.
//
// An answer depends on the facts alone, and not on anyone's name. So answers are remembered by
// their facts and never go stale: a changed role is a different question.
package access

import (
	"context"
	_ "embed" // the model
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	fga "github.com/openfga/go-sdk"
	"github.com/openfga/language/pkg/go/transformer"
)

//go:embed model.fga
var model string

const storeName = "bailey"

// maxAnswers bounds memory. Sets of facts do not multiply with actors or repositories, so it is ample.
const maxAnswers = 4096

// Checker answers questions. It is safe for concurrent use.
type Checker struct {
	api     fga.OpenFgaApi
	outside bool
	written atomic.Pointer[location]
	writing sync.Mutex // held to write the model again
	stop    func()

	mu      sync.RWMutex
	answers map[facts]answer
}

// location is where OpenFGA keeps the model.
type location struct{ storeID, modelID string }

type answer struct {
	allowed bool
	given   time.Time
}

// New starts an OpenFGA server inside this process and gives it the model.
func New(ctx context.Context) (*Checker, error) {
	config, stop, err := startEmbedded(ctx)
	if err != nil {
		return nil, fmt.Errorf("start OpenFGA: %w", err)
	}
	c, err := connect(ctx, config)
	if err != nil {
		stop()
		return nil, fmt.Errorf("give OpenFGA the access model: %w", err)
	}
	c.stop = sync.OnceFunc(stop)
	return c, nil
}

// connect writes the model to whichever OpenFGA server config leads to.
func connect(ctx context.Context, config fga.Configuration) (*Checker, error) {
	complete, err := fga.NewConfiguration(config)
	if err != nil {
		return nil, err
	}
	c := &Checker{api: fga.NewAPIClient(complete).OpenFgaApi, answers: map[facts]answer{}}
	return c, c.writeModel(ctx)
}

func (c *Checker) writeModel(ctx context.Context) error {
	modelJSON, err := transformer.TransformDSLToJSON(model)
	if err != nil {
		return err
	}
	var request fga.WriteAuthorizationModelRequest
	if err := json.Unmarshal([]byte(modelJSON), &request); err != nil {
		return err
	}
	storeID, err := findStore(ctx, c.api)
	if err != nil {
		return err
	}
	written, _, err := c.api.WriteAuthorizationModel(ctx, storeID).Body(request).Execute() //nolint:bodyclose // the SDK closes it
	if err == nil {
		c.written.Store(&location{storeID, written.AuthorizationModelId})
	}
	return err
}

// findStore makes the store only once. It holds nothing but models, so forges can share it.
func findStore(ctx context.Context, api fga.OpenFgaApi) (id string, err error) {
	listed, _, err := api.ListStores(ctx).Name(storeName).Execute() //nolint:bodyclose // the SDK closes it
	if err != nil {
		return "", err
	}
	for _, store := range listed.Stores {
		if store.Name == storeName { // an older server ignores the filter
			return store.Id, nil
		}
	}
	created, _, err := api.CreateStore(ctx).Body(fga.CreateStoreRequest{Name: storeName}).Execute() //nolint:bodyclose // the SDK closes it
	return created.Id, err
}

// Close stops OpenFGA and its goroutines.
func (c *Checker) Close() { c.stop() }

// Allowed answers a question. An error means that the caller must be refused.
func (c *Checker) Allowed(ctx context.Context, q Question) (bool, error) {
	f, err := factsOf(q)
	if err != nil {
		return false, err
	}
	c.mu.RLock()
	known, remembered := c.answers[f]
	c.mu.RUnlock()
	if since, _ := ctx.Value(sinceKey{}).(time.Time); remembered && !known.given.Before(since) {
		return known.allowed, nil
	}
	ask := c.ask
	if c.outside {
		ask = c.askOutside
	}
	allowed, err := ask(ctx, c.written.Load(), f)
	if err != nil {
		return false, err
	}
	c.remember(f, allowed)
	return allowed, nil
}

func (c *Checker) ask(ctx context.Context, at *location, f facts) (bool, error) {
	request := fga.CheckRequest{
		AuthorizationModelId: &at.modelID,
		TupleKey:             f.query(),
		ContextualTuples:     &fga.ContextualTupleKeys{TupleKeys: f.tuples()},
	}
	reply, _, err := c.api.Check(ctx, at.storeID).Body(request).Execute() //nolint:bodyclose // the SDK closes it
	if err != nil {
		return false, fmt.Errorf("check %s: %w", f.permission, err)
	}
	// A check that was cut short may have missed a tuple, and its answer must not be remembered.
	return reply.GetAllowed(), ctx.Err()
}

func (c *Checker) remember(f facts, allowed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.answers) >= maxAnswers {
		clear(c.answers)
	}
	c.answers[f] = answer{allowed, time.Now()}
}
