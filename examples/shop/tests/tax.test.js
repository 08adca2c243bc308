import assert from 'node:assert'
import {rate} from '../src/tax.js'

assert.equal(rate, 0.2)
